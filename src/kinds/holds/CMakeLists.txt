refit_folder(holds USES engine)
