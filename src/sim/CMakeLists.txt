refit_folder(sim USES model kube LIBRARIES refit_curl)
