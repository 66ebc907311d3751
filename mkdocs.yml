site_name: Discrepancy
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.snippets:
      check_paths: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths:
            - .
            - plugins/autoregressive
            - plugins/fgan
            - plugins/gan
            - plugins/infonce
            - plugins/information
            - plugins/mine
            - plugins/mmd
            - plugins/monitor
            - plugins/ratio
            - plugins/transport
            - plugins/wgan
            - plugins/workbench
          options:
            filters: ["!^_"]
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - choosing.md
  - results.md
  - examples.md
  - Guides: [tests.md, conditional.md, dependence.md, training.md, objectives.md, devices.md]
  - Plugins:
      - plugins/workbench.md
      - watch.md
      - tables.md
      - ranking.md
      - evaluation.md
      - plugins/autoregressive.md
      - plugins/mmd.md
      - plugins/monitor.md
      - plugins/transport.md
      - plugins/ratio.md
      - plugins/information.md
      - plugins/infonce.md
      - plugins/mine.md
      - plugins/fgan.md
      - plugins/gan.md
      - plugins/wgan.md
  - Extending: [authoring.md, architecture.md, developing.md]
  - Reference: [api.md, formats.md, measurements.md]
