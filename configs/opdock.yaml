# Every setting, at its default. Use it with `opdock run MODEL --config configs/opdock.yaml`.
# Relative paths start at this file's folder. See docs/configuration.md.

plugin_dirs: []   # searched as well as the install's own folder
plugin_files: []  # single plugins
mapping_dirs: []  # mappings here win over the built-in ones
prefer: []        # plugins that win when two provide one name
builtins: true
optimize: true
skip_padding: false

backends:         # in order of preference; portable kernels run the rest
  - {name: cpu, threads: auto, instructions: auto}

limits:
  memory: auto    # or a size, such as 8GiB
  rank: 64
  nesting: 64
  expansion: 1000000
