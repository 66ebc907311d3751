"""The f-divergences, the difference of means, and Donsker and Varadhan's formula."""
