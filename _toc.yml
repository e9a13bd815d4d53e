format: jb-book
root: nbs/index
parts:
  - caption: Start here
    chapters:
      - file: nbs/tour
      - file: nbs/notation
      - file: nbs/glossary
  - caption: I. Coupled depth learning
    numbered: true
    chapters:
      - file: nbs/depth/overview
      - file: nbs/depth/method/features
      - file: nbs/depth/method/basis
      - file: nbs/depth/method/global_model
      - file: nbs/depth/method/colorization
      - file: nbs/depth/method/hypercolumn_refiner
      - file: nbs/depth/method/whole_model
      - file: nbs/depth/method/experiments
  - caption: II. Rounding-based moves
    numbered: true
    chapters:
      - file: nbs/labeling/overview
      - file: nbs/labeling/model/distances
      - file: nbs/labeling/engine/local_polytope
      - file: nbs/labeling/rounding/expansion
      - file: nbs/labeling/rounding/submodular
      - file: nbs/labeling/rounding/complete_rounding
      - file: nbs/labeling/engine/ishikawa
      - file: nbs/labeling/rounding/complete_move
      - file: nbs/labeling/rounding/interval_rounding
      - file: nbs/labeling/rounding/interval_move
      - file: nbs/labeling/rounding/label_trees
      - file: nbs/labeling/rounding/hierarchical_rounding
      - file: nbs/labeling/rounding/hierarchical_move
      - file: nbs/labeling/rounding/equivalence
      - file: nbs/labeling/rounding/experiments
  - caption: III. Beyond the papers
    numbered: true
    chapters:
      - file: nbs/depth/model
        sections:
          - file: nbs/depth/learning/decoder
          - file: nbs/depth/learning/lenses
          - file: nbs/depth/learning/familiarity
          - file: nbs/depth/learning/uncertainty
          - file: nbs/depth/learning/edges
          - file: nbs/depth/data/points
          - file: nbs/depth/validation
          - file: nbs/depth/adaptation
          - file: nbs/depth/export
          - file: nbs/depth/presets
          - file: nbs/depth/method/evaluation
          - file: nbs/depth/method/far_values
          - file: nbs/depth/method/inpainting
      - file: nbs/labeling/model/energies
        sections:
          - file: nbs/examples/middlebury
      - file: nbs/fusion/overview
        sections:
          - file: nbs/examples/two_cameras
          - file: nbs/fusion/binocular/matching
          - file: nbs/fusion/binocular/disparities
          - file: nbs/fusion/binocular/pyramid
          - file: nbs/fusion/binocular/occlusions
          - file: nbs/fusion/binocular/prior
          - file: nbs/fusion/binocular/mismatch
          - file: nbs/fusion/binocular/two_views
      - file: nbs/fusion/completion/overview
        sections:
          - file: nbs/fusion/completion/ratios
          - file: nbs/fusion/completion/measurements
  - caption: IV. Making it fast
    numbered: true
    chapters:
      - file: nbs/labeling/engine/overview
        sections:
          - file: nbs/labeling/engine/graph
          - file: nbs/labeling/engine/maxflow
          - file: nbs/labeling/engine/move_graph
          - file: nbs/labeling/engine/moves
          - file: nbs/labeling/engine/local_search
          - file: nbs/labeling/rounding/fusion_moves
          - file: nbs/labeling/engine/running
          - file: nbs/labeling/engine/presolve
          - file: nbs/core/jit
          - file: nbs/core/simd
          - file: nbs/labeling/engine/messages
          - file: nbs/labeling/engine/trws
          - file: nbs/labeling/engine/hybrid
          - file: nbs/labeling/engine/transport
          - file: nbs/labeling/engine/admm
          - file: nbs/labeling/relaxation
          - file: nbs/labeling/solver
      - file: nbs/depth/method/nested_dissection
        sections:
          - file: nbs/core/tiles
      - file: nbs/depth/training
        sections:
          - file: nbs/depth/preparation
          - file: nbs/depth/learning/cache
          - file: nbs/depth/learning/streaming
          - file: nbs/depth/inference
          - file: nbs/core/tasks
  - caption: Reference
    chapters:
      - file: nbs/reference/api
        sections:
          - file: nbs/labeling/model/problem
          - file: nbs/labeling/model/checks
          - file: nbs/labeling/model/result
          - file: nbs/depth/settings
          - file: nbs/depth/estimates
          - file: nbs/depth/data/maps
          - file: nbs/depth/data/frames
          - file: nbs/depth/data/cameras
          - file: nbs/examples/rooms
      - file: nbs/reference/commands
        sections:
          - file: nbs/cli/main
          - file: nbs/cli/shared
          - file: nbs/cli/predict
          - file: nbs/cli/train
          - file: nbs/cli/evaluate
          - file: nbs/cli/export
          - file: nbs/cli/fill
          - file: nbs/cli/stereo
          - file: nbs/cli/solve
          - file: nbs/cli/fetch_nyu
      - file: nbs/reference/formats
        sections:
          - file: nbs/core/files
          - file: nbs/depth/data/pictures
          - file: nbs/depth/data/photos
          - file: nbs/depth/data/depth_files
          - file: nbs/depth/data/folders
          - file: nbs/depth/data/data_sets
          - file: nbs/depth/model_file
          - file: nbs/depth/method/pretrained
          - file: nbs/labeling/formats/reduction
          - file: nbs/labeling/formats/uai
          - file: nbs/labeling/formats/opengm
          - file: nbs/labeling/formats/problem_files
      - file: nbs/reference/limits
        sections:
          - file: nbs/core/limits
          - file: nbs/core/tensors
          - file: nbs/core/torch_threads
      - file: nbs/reference/results
      - file: nbs/reference/departures
        sections:
          - file: nbs/reference/bibliography
      - file: nbs/reference/contributing
        sections:
          - file: nbs/core/types
          - file: nbs/core/environment
          - file: nbs/viz/plots
          - file: nbs/viz/previews
          - file: nbs/viz/widgets
          - file: nbs/viz/result_plot
          - file: nbs/viz/slots
