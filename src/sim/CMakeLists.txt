find_package(CURL REQUIRED)

    refit_folder(sim USES model kube LIBRARIES CURL::libcurl)
