# Label an issue `ccx`: Claude Code writes the change, your build checks it, Codex reviews it.
name: ccx-loop

on:
  issues:
    types: [labeled]
  pull_request:
    types: [labeled]
  issue_comment: # zizmor: ignore[dangerous-triggers] only the default branch is checked out
    types: [created]
  pull_request_review_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  workflow_dispatch: # checks the set-up, and spends no token

permissions: {}

jobs:
  ccx-loop:
    # Keeps other events out of the queue, where a newer run displaces an older one. The bot checks write access itself.
    if: >-
      github.event_name == 'workflow_dispatch'
      || github.event.label.name == (vars.CCX_TRIGGER_LABEL || 'ccx')
      || (github.event.sender.type != 'Bot'
      && !contains(github.event.comment.body || github.event.review.body, '<!-- ccx-loop')
      && (github.event.repository.private || contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR"]'),
      github.event.comment.author_association || github.event.review.author_association))
      && ((github.event.review.state == 'changes_requested' && startsWith(github.event.pull_request.head.ref, 'ccx'))
      || (vars.CCX_LISTEN == 'all' && (github.event.comment.body || github.event.review.body)
      && (github.event.issue.pull_request || github.event.pull_request))
      || ((startsWith(github.event.comment.body || github.event.review.body, '/')
      || contains(toJSON(github.event.comment.body || github.event.review.body), '\n/'))
      && (contains(github.event.comment.body || github.event.review.body, '/ccx')
      || contains(github.event.comment.body || github.event.review.body, '/claude')
      || contains(github.event.comment.body || github.event.review.body, '/codex')
      || contains(github.event.comment.body || github.event.review.body, '/assistant')
      || contains(github.event.comment.body || github.event.review.body, '/cligate')
      || contains(github.event.comment.body || github.event.review.body, '/runtime')))))
    concurrency:
      group: ccx-loop-${{ github.event.issue.number || github.event.pull_request.number || github.run_id }}
      cancel-in-progress: false
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: write # the branch, and the thread's state
      issues: write # comments and the label
      pull-requests: write # the pull request and its reviews
      statuses: write # the commit status
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.repository.default_branch }} # so that nothing an agent wrote runs on the runner
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          package-manager-cache: false
      - uses: example/ccx-loop@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          claude_code_oauth_token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }} # either of the two will do
          openai_api_key: ${{ secrets.OPENAI_API_KEY }}
          trigger_label: ${{ vars.CCX_TRIGGER_LABEL }}
          listen: ${{ vars.CCX_LISTEN }}
          setup_cmd: npm ci
          verify_cmd: npm run test
