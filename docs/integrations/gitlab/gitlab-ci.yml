# Copy into .gitlab-ci.yml, and set these variables. `plan` and `apply` also need KUBECONFIG, as a protected
# variable of the type File.
variables:
  PLANNER_SOURCE: git+https://git.example.com/OWNER/planner.git@COMMIT
  PLANNER_INPUT: storage/

stages: [review, deploy]

.planner:
  image: python:3.12
  before_script:
    - pip install --quiet "$PLANNER_SOURCE"

diff:
  extends: .planner
  stage: review
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    # Exit code 1 means that there are changes.
    - planner diff -f "$PLANNER_INPUT" --base-ref "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -o markdown > diff.md || test $? = 1
  artifacts:
    expose_as: planner diff
    paths: [diff.md]

plan:
  extends: .planner
  stage: review
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - planner plan -f "$PLANNER_INPUT" --save plan.yaml
  artifacts:
    paths: [plan.yaml]

apply:
  extends: .planner
  stage: deploy
  needs: [plan]
  resource_group: storage
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
  script:
    - planner apply --plan plan.yaml --yes
