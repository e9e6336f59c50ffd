# Copy this file into your repository and `include` it. Then set these CI/CD variables:
#   DOWNWIND_SOURCE  where pip finds your copy of downwind: git+https://HOST/YOUR-ORG/downwind.git@main
#   GITLAB_TOKEN     a masked access token with the `api` scope, which writes the comment
# and, if you use them, DATAHUB_GMS_URL, DATAHUB_GMS_TOKEN and SLACK_WEBHOOK_URL.
variables:
  DOWNWIND_EXTRAS: datahub

.downwind:
  image: python:3.12
  needs: []
  variables:
    GIT_DEPTH: "0"
  before_script:
    - pip install --quiet "downwind[$DOWNWIND_EXTRAS] @ ${DOWNWIND_SOURCE:?Set it to your copy of downwind}"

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

downwind:nightly:
  extends: .downwind
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  parallel:
    matrix:
      - CHECK: [freshness, drift]
  script:
    - downwind "$CHECK" --write ${SLACK_WEBHOOK_URL:+--notify}
