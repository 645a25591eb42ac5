<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="4"
	failures="1"
	disabled="1"
	skipped="0"
	hostname=""
	time="0"
	timestamp="2026-12-31T03:27:59"
	>
	<testcase name="adds" classname="adds" time="0.00730206" status="run">
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="also" classname="also" time="0.00366913" status="run">
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="breaks" classname="breaks" time="0.00792301" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="later" classname="later" time="0" status="disabled">
		<properties/>
		<system-out>Disabled</system-out>
	</testcase>
</testsuite>
