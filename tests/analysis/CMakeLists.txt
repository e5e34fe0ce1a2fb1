snn_test(analysis LINK snn_analysis)
