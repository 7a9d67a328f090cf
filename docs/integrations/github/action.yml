name: planner review
description: Shows what a pull request would change in Kubernetes, in one comment that is kept up to date.

inputs:
  files:
    description: The files and folders for -f, one a line.
    required: true
  command:
    description: diff or plan.
    default: diff
  base-ref:
    description: For diff, a Git ref to compare with instead of a cluster. It must have been fetched.
    default: ""
  arguments:
    description: Further options for planner, quoted as for a shell. Nothing in them is expanded.
    default: ""
  name:
    description: Tells apart the comments of several uses in one pull request.
    default: planner
  token:
    description: A token that may write pull requests.
    default: ${{ github.token }}
  author:
    description: The login that the token comments as. Nobody else's comment is edited.
    default: github-actions[bot]

outputs:
  changed:
    description: For diff, true or false.
    value: ${{ steps.review.outputs.changed }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install planner from this action's own checkout
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/planner"
        "$RUNNER_TEMP/planner/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
    - id: review
      name: Run planner and update the comment
      shell: bash
      # Inputs travel as variables: in the script's text, a file's name could run as code.
      env:
        INPUT_FILES: ${{ inputs.files }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_BASE_REF: ${{ inputs.base-ref }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_AUTHOR: ${{ inputs.author }}
        GH_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/planner/bin/python" -I "$GITHUB_ACTION_PATH/review.py"
