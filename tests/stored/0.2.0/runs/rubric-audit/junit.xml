<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="judge-harness audit" tests="1" failures="0" errors="0">
    <testcase classname="audit" name="the run is complete">
      <system-out>fixture:biased on clarity gives a mean of 1.79, on a scale of 1 to 5. Reversing the rubric changed 42% of its scores, where asking again changed 0%.
fixture:biased on correctness gives a mean of 1.85, on a scale of 1 to 5. Reversing the rubric changed 25% of its scores, where asking again changed 33%.</system-out>
    </testcase>
  </testsuite>
</testsuites>