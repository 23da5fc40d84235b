refit_folder(planner USES model)
