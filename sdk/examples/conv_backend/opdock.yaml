plugin_dirs: [build]
backends: [conv, cpu]  # cpu gets what conv leaves, and supplies the threads
