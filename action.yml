name: pi-tmux-agents check
description: Runs a project's checks on a change, and tries whether its tests were weakened or prove nothing. It calls no model.

inputs:
  base:
    description: The revision that the change is measured from. By default the pull request's base, the commit before a push, or the default branch.
    default: ""
  check:
    description: Shell commands that must pass, one on each line. By default the project file's, or what `init` would propose.
    default: ""
  setup:
    description: A shell command that prepares each copy of the project.
    default: ""
  allow:
    description: Codes of concerns that are shown and do not fail the step, parted by spaces or lines.
    default: ""
  project:
    description: The project's folder.
    default: "."

outputs:
  passed:
    description: Whether the checks pass and no concern needs an answer, as `true` or `false`.
    value: ${{ steps.check.outputs.passed }}

runs:
  using: composite
  steps:
    - name: Build pi-tmux-agents, unless it is on PATH
      shell: bash
      run: |
        if ! command -v pi-tmux-agents > /dev/null; then
          cd "$GITHUB_ACTION_PATH"
          cargo install --locked --path crates/cli --root "$RUNNER_TEMP/pi-tmux-agents"
          echo "$RUNNER_TEMP/pi-tmux-agents/bin" >> "$GITHUB_PATH"
        fi

    - name: Check the change
      id: check
      shell: bash
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_PROJECT: ${{ inputs.project }}
        BEFORE_PUSH: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        cd "$INPUT_PROJECT"
        base=$INPUT_BASE
        if [ -z "$base" ] && [ -n "${GITHUB_BASE_REF:-}" ]; then
          base=origin/$GITHUB_BASE_REF
        elif [ -z "$base" ]; then
          # A new branch has no commit before it, and a forced push may have left that one behind.
          base=$(git rev-parse -q --verify "$BEFORE_PUSH^{commit}" 2> /dev/null) || base=origin/$DEFAULT_BRANCH
        fi
        # In a shallow clone the default branch may be this very commit, and only look the same as its base.
        if [ "$(git rev-parse --is-shallow-repository)" = false ] && git diff --quiet --end-of-options "$base...HEAD" -- 2> /dev/null; then
          echo "::notice title=Nothing to check::No file differs from the base."
          echo "passed=true" >> "$GITHUB_OUTPUT"
          exit 0
        fi

        flags=("--commit=$base..HEAD" --format=github --trust-project-file)
        while IFS= read -r line; do
          if [ -n "${line//[[:space:]]/}" ]; then flags+=("--check=${line%$'\r'}"); fi
        done <<< "$INPUT_CHECK"
        set -f
        for code in $INPUT_ALLOW; do flags+=("--allow=$code"); done
        if [ -n "$INPUT_SETUP" ]; then flags+=("--setup=$INPUT_SETUP"); fi

        status=0
        pi-tmux-agents check "${flags[@]}" || status=$?
        if [ "$status" = 0 ]; then passed=true; else passed=false; fi
        echo "passed=$passed" >> "$GITHUB_OUTPUT"
        exit "$status"
