site_name: covary
site_description: Gaussian processes that are right by default.

theme:
  name: material
  font: false  # so that the site fetches nothing
  features: [content.code.copy, navigation.footer]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}  # types are in the signatures only
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

validation:
  anchors: warn

nav:
  - Start: index.md
  - Learn: [explorer.md, examples.md, coming-from.md]
  - Predict:
      - regression.md
      - linear.md
      - classification.md
      - likelihoods.md
      - forecasting.md
      - outputs.md
      - deep.md
      - many-fits.md
  - Shape a model: [kernels.md, search.md, solvers.md, dask.md, full-bayes.md, method.md]
  - Judge: [checking.md, report.md]
  - Decide: [optimisation.md, active-learning.md]
  - Find structure: [gplvm.md, clusters.md, buffet.md, processes.md]
  - Files and the command: [command.md, files.md, model-file.md, limits.md]
  - Reference:
      - reference/models.md
      - reference/parts.md
      - reference/functions.md
      - reference/decisions.md
  - Benchmarks:
      - benchmarks/README.md
      - benchmarks/everything.md
      - benchmarks/exact.md
      - benchmarks/large.md
      - benchmarks/cluster.md
      - benchmarks/likelihoods.md
      - benchmarks/structure.md
      - benchmarks/forecasting.md
      - benchmarks/checking.md
      - benchmarks/optimisation.md
      - benchmarks/latent.md
      - benchmarks/clusters.md
      - benchmarks/explorer.md
