"""The bot as a GitHub Action. Start at `main`, then `answering`, which joins these parts for one `job`.

Reading         events, automatic, thread, inbox, visible; pull_watch and stop_watch during a run
For the agents  request_finder, linked_issues, attachments, discussion, failed_checks, job_logs
The state ref   state_ref, sealed, state_draft
The branch      branch, fork, signing, rules
Publishing      publisher, pull, rounds, thread_replies, status_comment, markers
The client      client, api and payloads for the API; remote and refusals for git; retrying, at_once
The runner      runner, token_expiry
Other jobs      setup_check and probes for a manual run, settling after a kill, tidying after a close
"""
