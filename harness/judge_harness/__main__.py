from judge_harness.cli import main

main()
