plugin_dirs: [build]
backends: [wide, cpu]  # cpu gets what wide leaves, and supplies the threads
