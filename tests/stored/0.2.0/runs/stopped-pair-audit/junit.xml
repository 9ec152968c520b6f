<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="judge-harness audit" tests="2" failures="1" errors="0">
    <testcase classname="fixture:biased" name="pc&gt;=0.98">
      <failure type="fail" message="fail: 0.500 [0.065, 0.963]" />
    </testcase>
    <testcase classname="audit" name="the run is complete">
      <system-out>Gate failed: pc&gt;=0.98 for fixture:biased: 0.500 [0.065, 0.963]
fixture:biased shows no clear lean, though the data are too few to rule one out. Swapping the answers changed its verdict in 50% of pairs (95% interval: 4% to 94%). Its gates were settled after 24 of 80 calls.</system-out>
    </testcase>
  </testsuite>
</testsuites>