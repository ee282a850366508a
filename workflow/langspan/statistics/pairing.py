from langspan.statistics.panel import Panel

Paired = Panel
