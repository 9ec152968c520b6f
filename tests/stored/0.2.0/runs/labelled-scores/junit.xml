<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="judge-harness leaderboard" tests="1" failures="0" errors="0">
    <testcase classname="leaderboard" name="the run is complete">
      <system-out>Warning (labels_disagree): The judge puts terse 2.77 points below where people do, on 12 labels (95% interval: 1.68 to 3.54).
With no length control, terse scores 1.31 (95% interval: 1.15 to 1.51).
Corrected by people's labels, terse scores 4.08 (95% interval: 3.06 to 4.76).</system-out>
    </testcase>
  </testsuite>
</testsuites>