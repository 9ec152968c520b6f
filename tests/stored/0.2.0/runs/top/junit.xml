<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="judge-harness leaderboard" tests="1" failures="0" errors="0">
    <testcase classname="leaderboard" name="the run is complete">
      <system-out>Warning (top_not_separable): On all the items, 'base' cannot be told from the top 2.
The top 2: strong, terse.
It stopped after 120 of 160 calls, and the intervals are widened to allow for that.
At equal length, strong ranks first, and scores 4.07 (95% interval: 3.54 to 4.54).
These data neither show nor rule out a length bias: twice the length goes with -0.17 points (95% interval: -0.62 to +0.28).</system-out>
    </testcase>
  </testsuite>
</testsuites>