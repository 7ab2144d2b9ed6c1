about: A link from a result is followed with credentials only to a host that the playbook names.
playbook: |
  env: {BASE: "${BACKEND_URL}", TOKEN: hunter2}
  journeys: {j: {checkpoints: [{id: work, on_enter: [first, next, elsewhere]}]}}
  tools:
    - {id: first, url: "{{ env.BASE }}/pages", store_response_as: page}
    - {id: next, url: "{{ results.page.data.next }}", headers: {Authorization: "{{ env.TOKEN }}"}, store_response_as: next}
    - {id: elsewhere, url: "{{ results.page.data.other }}", headers: {Authorization: "{{ env.TOKEN }}"}, store_response_as: elsewhere}
backend:
  GET /pages: [{json: {next: "${BACKEND_URL}/pages?n=2", other: "http://127.0.0.1:9/pages"}}]
expect:
  results: {page: {ok: true}, next: {ok: true}, elsewhere: {ok: false, unknown: false}}
  requests:
    - {method: GET, path: /pages}
    - {method: GET, path: /pages, query: {n: "2"}, headers: {Authorization: hunter2}}
