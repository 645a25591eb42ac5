- id: pi-tmux-agents-check
  name: pi-tmux-agents check
  description: Runs the project's checks and the experiments on the commits that are being pushed.
  # A push that brings the whole history has no FROM, and then its last commit is checked.
  entry: >-
    sh -c '
    commits=${PRE_COMMIT_FROM_REF:+$PRE_COMMIT_FROM_REF...}${PRE_COMMIT_TO_REF:-${PRE_COMMIT_LOCAL_BRANCH:-HEAD}};
    if [ -n "$PRE_COMMIT_FROM_REF" ] && git diff --quiet "$commits" --; then exit 0; fi;
    exec pi-tmux-agents check --commit "$commits" "$@"
    ' sh
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-push]
  minimum_pre_commit_version: "3.2.0"
