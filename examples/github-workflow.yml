# Save as .github/workflows/judge.yml. It needs no key: the judge's replies are in judge.jsonl.
name: judge
on: [pull_request]
permissions:
  contents: read
jobs:
  gates:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      # List judge-harness there by the git URL of its repository.
      - run: pip install -r requirements.txt
      - run: judge-harness audit examples/items.jsonl --judge openai:gpt-6-luna --replay judge.jsonl --gate 'pc>=0.7' --out run --no-texts
      - if: always()
        run: cat run/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: judge-report
          path: run
