refit_folder(http USES kube LIBRARIES OpenSSL::SSL)
