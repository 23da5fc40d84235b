refit_folder(daemonsets USES engine)
