<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="judge-harness leaderboard" tests="1" failures="0" errors="0">
    <testcase classname="leaderboard" name="the run is complete">
      <system-out>At equal length, wordy ranks first, and wins 75.0% (95% interval: 7.0 to 99.3). wordy and terse are not separable on these data.
These data neither show nor rule out a length bias: twice the length goes with +0.0 points (95% interval: -45.9 to +41.8).
Length control moves terse most: from 62.5% to 61.2%.</system-out>
    </testcase>
  </testsuite>
</testsuites>