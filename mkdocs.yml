# `make docs` gathers the pages in build/manual, so that their links also work in the repository.
site_name: jaxgames
docs_dir: build/manual
use_directory_urls: false
strict: true
theme:
  name: readthedocs
  highlightjs: false  # which it would load from elsewhere
exclude_docs: __pycache__
validation:
  omitted_files: warn
  anchors: warn
nav:
  - README.md
  - Learn:
      - docs/start.md
      - docs/experiments.md
      - docs/loop.md
      - docs/pgx.md
      - docs/adding-a-game.md
      - docs/any-game.md
      - docs/clusters.md
      - experiments/examples/README.md
  - Look up:
      - docs/games.md
      - docs/chess-and-backgammon.md
      - docs/agents.md
      - docs/training.md
      - docs/muzero.md
      - docs/sweeps.md
      - docs/matches.md
      - docs/browser.md
      - docs/export.md
      - docs/records.md
      - docs/models.md
      - docs/classic-learners.md
      - docs/alphago.md
      - docs/formats.md
      - docs/architecture.md
      - docs/speed.md
      - CHANGELOG.md
      - API reference: reference/jaxgames.html
  - Measurements:
      - docs/results.md
      - docs/papers.md
      - experiments/recipe/README.md
      - experiments/puct/README.md
      - experiments/faster/README.md
      - experiments/muzero/README.md
      - experiments/simulations/README.md
      - experiments/learning/README.md
      - experiments/shipped/README.md
      - experiments/alphago/README.md
      - experiments/shortlist/README.md
      - experiments/td_tables/README.md
      - experiments/td_network/README.md
      - experiments/nodes/README.md
      - experiments/ladder/README.md
      - experiments/reuse/README.md
