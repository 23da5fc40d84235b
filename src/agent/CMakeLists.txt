refit_folder(agent USES base)
