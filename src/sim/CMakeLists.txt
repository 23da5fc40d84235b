refit_folder(sim USES model kube)
