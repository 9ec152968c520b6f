<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="judge-harness audit" tests="1" failures="0" errors="0">
    <testcase classname="audit" name="the run is complete">
      <system-out>fixture:biased favours the answer shown first. Swapping the answers changed its verdict in 32% of pairs (95% interval: 20% to 49%). It agrees with people on 47% of 16 labels, a kappa of 0.26 [0.04, 0.50].</system-out>
    </testcase>
  </testsuite>
</testsuites>