refit_folder(engine USES gate steps kube)
