site_name: irt-rg
site_dir: build/site
use_directory_urls: false # so that the site also opens from a disk
hooks: [scripts/docs_hooks.py]

theme:
  name: readthedocs
  highlightjs: false # it would be fetched from the network
extra_css: [site.css]

markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Choosing a model: choosing.md
  - Reference:
      - models.md
      - config.md
      - data.md
      - forms.md
      - check.md
      - fitting.md
      - outputs.md
      - guessing.md
      - report.md
      - groups.md
      - scores-and-effort.md
      - compare.md
      - score.md
      - lltm.md
      - studies.md
      - own-studies.md
      - jags.md
      - native.md
      - integration.md
      - api.md
  - Validation:
      - robust.md
      - papers.md
      - terao.md
      - extension-studies.md
      - departures.md
      - pi-prior.md
      - speededness.md
      - benchmarks.md
  - The project:
      - architecture.md
      - contributing.md
      - changelog.md
