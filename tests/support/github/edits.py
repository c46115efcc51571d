"""When a comment was last edited, which only GraphQL tells."""

from ccx_loop.demo.standin.shapes import node_id
from ccx_loop.demo.standin.state import Response


def last_edit(site, call):
    if "lastEditedAt" not in call.body["query"]:
        return None
    edits = {node_id(item): item.updated_at if item.history else None for _, item in site.all_comments()}
    edits |= {node_id(note): site.note_edits.get(note.id) for pull in site.pulls for note in pull.review_comments}
    wanted = call.body["variables"]["id"]
    if wanted not in edits:
        error = {"type": "NOT_FOUND", "message": f"Could not resolve to a node with the global id of '{wanted}'"}
        return Response(200, {"data": {"node": None}, "errors": [error]})
    return Response(200, {"data": {"node": {"lastEditedAt": edits[wanted]}}})


ROUTES = [("POST", "/graphql", last_edit)]
