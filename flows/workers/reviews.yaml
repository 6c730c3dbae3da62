# Has the worker in words.py count the words of each review.
#
#   curl localhost:9527/reviews --json '{"id": 1, "text": "Quick and sturdy"}'
triggers:
  - { id: reviews, type: http, path: /reviews }
steps:
  - { id: count, call: count_words, as: words }
  - { id: counted, kind: sink, type: file, path: counted.jsonl }

tests:
  - name: adds the count
    input: [{ id: 1, text: Quick and sturdy }]
    mocks:
      count: [3]
    expect: [{ id: 1, text: Quick and sturdy, words: 3 }]
