refit_folder(operations USES engine)
