# Every key, in several spellings.
plugin_dirs: [.]
plugin_files: []
mapping_dirs:
  - "."
prefer:
builtins: yes
optimize: 'false'
backends:
  - &first {name: cuda, device: 0, optional: true}
  - <<: *first
    name: opencl
  - name: cpu
    threads: auto
    instructions: baseline
  - reference
limits: {memory: 1.5 GiB, rank: 8, nesting: "16", expansion: 1e3}
