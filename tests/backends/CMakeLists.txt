opdock_add_test_folders()
