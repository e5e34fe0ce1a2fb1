snn_library(deploy LINK snn_sim)
