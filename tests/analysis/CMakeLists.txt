snn_test(analysis LINK snn_sim)
