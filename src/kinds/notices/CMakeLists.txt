refit_folder(notices USES engine)
