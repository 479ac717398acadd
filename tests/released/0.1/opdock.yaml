# Every key of a config.
plugin_dirs: []
plugin_files: []
mapping_dirs: [mappings]
prefer: []
builtins: true
optimize: true
backends:
  - {name: absent, device: 0, optional: true}
  - {name: cpu, threads: 1, instructions: baseline}
  - reference
limits: {memory: 64MiB, rank: 8, nesting: 16, expansion: 1000}
