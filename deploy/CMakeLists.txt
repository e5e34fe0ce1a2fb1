snn_library(deploy LINK snn_sim)
snn_optimize_less(snn_deploy)
