snn_test(config LINK snn_io)
