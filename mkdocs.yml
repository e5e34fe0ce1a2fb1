# The manual as a site. Build it with scripts/docs.
site_name: Ranvier
site_description: Train and simulate spiking neural networks
site_dir: build/manual
use_directory_urls: false  # The pages then also open as files, without a server.

theme:
  name: material
  font: false  # The site loads nothing from other hosts.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      toggle: {icon: material/weather-sunny, name: Switch to light}
extra_css: [manual.css]

hooks: [scripts/site/hooks.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, include, python/ranvier, scripts/site]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false  # Read the source, so that nothing needs to be compiled.
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: index.md
      - install.md
      - concepts.md
      - from-pytorch.md
      - migrating.md
  - Tutorials:
      - Events: tutorial-events.md
      - Sound: tutorial-sound.md
      - A deep network: tutorial-deep.md
      - A microcontroller: deploy.md
  - Data:
      - Data sets: data.md
      - signals.md
      - front-ends.md
      - formats.md
  - Training:
      - commands.md
      - configuration.md
      - neurons.md
      - equations.md
      - long-runs.md
      - report.md
  - Using a model:
      - playback.md
      - evaluation.md
      - exchange.md
      - fit.md
      - chips.md
      - files.md
  - Programming:
      - python.md
      - python-reference.md
      - torch.md
      - torch-reference.md
      - C++: cpp.md
      - C++ tools: cpp-tools.md
      - C++ reference: cpp-reference/index.html
  - The project:
      - performance.md
      - peers.md
      - architecture.md
      - extending.md
      - contributing.md
      - changelog.md
