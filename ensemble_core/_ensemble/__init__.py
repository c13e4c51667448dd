"""What the families of estimators share: members, tallies, stores of trees and row sampling."""
