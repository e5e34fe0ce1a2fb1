snn_test(analysis SOURCES activity_test.cpp evaluation_test.cpp scores_test.cpp LINK snn_analysis)
