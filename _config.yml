title: Coupled Depth
author: The Coupled Depth authors
copyright: "2027"
only_build_toc_files: false

execute:
  execute_notebooks: force # a cache would keep old figures when imported code changes
  timeout: 600
  stderr_output: remove

latex:
  use_jupyterbook_latex: false

bibtex_bibfiles: [book/references.bib]

parse:
  myst_enable_extensions: [amsmath, colon_fence, dollarmath]

sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    chapters: book
  config:
    include_patterns: ["nbs/**"]
    exclude_patterns: ["**/.ipynb_checkpoints"]
    bibtex_reference_style: author_year
    nb_execution_show_tb: true
    nb_merge_streams: true
    autodoc_member_order: bysource
    autodoc_typehints: none
    napoleon_google_docstring: false
    napoleon_use_ivar: true
    default_role: "py:obj"
    add_module_names: false
    html_sourcelink_suffix: ""
    html_theme_options:
      home_page_in_toc: false # the title links there
      navbar_persistent: [] # the sidebar has a search box already
