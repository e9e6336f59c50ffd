# Copy this file into your repository and make it the first `include`. Then set these CI/CD variables, masked and
# NOT protected, since a request's pipeline gets no protected variable:
#   GITLAB_TOKEN  an access token with the `api` scope, which writes the comment
# and, if you use them, DATAHUB_GMS_URL, DATAHUB_GMS_TOKEN and SLACK_WEBHOOK_URL.
variables:
  # Where pip finds your copy of downwind. It is set here because a fork's pipeline has none of your variables.
  DOWNWIND_SOURCE: git+https://HOST/YOUR-ORG/downwind.git@v0.2.0
  DOWNWIND_EXTRAS: datahub

# GitLab's "Pipelines must succeed" looks only at a request's own pipeline, once it has one. These rules put your
# jobs that have no rules into it, beside downwind's. A `workflow` in .gitlab-ci.yml takes their place.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - when: always

.downwind:
  stage: test # must be one of your `stages`, or GitLab starts no pipeline at all
  image: python:3.15
  needs: []
  inherit:
    default: [tags]
  variables:
    GIT_DEPTH: "0"
  before_script:
    - own=$(mktemp -d) && python3 -I -m venv "$own" && export PATH="$own/bin:$PATH"
    - pip install --quiet "downwind[$DOWNWIND_EXTRAS] @ $DOWNWIND_SOURCE"

downwind:review:
  extends: .downwind
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  resource_group: downwind-$CI_MERGE_REQUEST_IID
  script:
    - downwind review --comment --write

# GitLab starts no pipeline when a request is merged or closed, but it does stop the request's environments.
downwind:opened:
  extends: .downwind
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  environment:
    name: downwind/$CI_MERGE_REQUEST_IID
    on_stop: downwind:closed
  before_script: []
  script:
    - echo "downwind cleans up when this request is merged or closed."

downwind:closed:
  extends: .downwind
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true
  environment:
    name: downwind/$CI_MERGE_REQUEST_IID
    action: stop
  resource_group: downwind-$CI_MERGE_REQUEST_IID
  script:
    - downwind review --closed --comment --write

# For the requests whose stop job never ran.
downwind:sweep:
  extends: .downwind
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - downwind findings sweep ${SLACK_WEBHOOK_URL:+--notify}

downwind:nightly:
  extends: .downwind
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  parallel:
    matrix:
      - CHECK: [freshness, drift]
  script:
    - downwind "$CHECK" --write ${SLACK_WEBHOOK_URL:+--notify}
