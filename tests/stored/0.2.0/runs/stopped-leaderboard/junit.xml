<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="judge-harness leaderboard" tests="2" failures="1" errors="0">
    <testcase classname="weak" name="win_rate[weak]&gt;60">
      <failure type="fail" message="fail: 21.9 [8.8, 42.4]" />
    </testcase>
    <testcase classname="leaderboard" name="the run is complete">
      <system-out>Gate failed: win_rate[weak]&gt;60 for weak: 21.9 [8.8, 42.4]
It stopped after 64 of 80 calls, and the intervals are widened to allow for that.
At equal length, the baseline base ranks first; the best of the others, weak, wins 21.9% (95% interval: 5.2 to 55.8). base and weak are not separable on these data.
These data neither show nor rule out a length bias: twice the length goes with +0.0 points (95% interval: -40.8 to +11.6).</system-out>
    </testcase>
  </testsuite>
</testsuites>