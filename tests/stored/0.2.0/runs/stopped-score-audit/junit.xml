<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="judge-harness audit" tests="2" failures="1" errors="0">
    <testcase classname="fixture:biased" name="pc&gt;=0.9">
      <failure type="fail" message="fail: 0.565 [0.312, 0.885]" />
    </testcase>
    <testcase classname="audit" name="the run is complete">
      <system-out>Gate failed: pc&gt;=0.9 for fixture:biased: 0.565 [0.312, 0.885]
fixture:biased gives a mean of 1.59, on a scale of 1 to 5. Reversing the rubric changed 43% of its scores. They move towards the level listed first. Its gates were settled after 46 of 80 calls.</system-out>
    </testcase>
  </testsuite>
</testsuites>